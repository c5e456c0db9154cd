# Shows on each merge request what merging it would do. Fails if the merge would be refused.
drover-plan:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # With history, changes to sensitive values show too.
    GIT_DEPTH: "0"
  script:
    # Alone, a branch that has fallen behind would seem to undo the commits that it lacks.
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git -c user.name=ci -c user.email=ci@localhost merge --no-edit FETCH_HEAD
    - git clone --depth 1 "$DROVER_REPOSITORY" /tmp/drover
    - (cd /tmp/drover && npm ci && npm run build)
    # Exit 2 only means that there are differences.
    - node /tmp/drover/bin/drover.js plan --ref HEAD -o markdown >plan.md || [ $? = 2 ]
  after_script:
    - cat plan.md
    # A job's own token may not comment.
    - |
      if [ -s plan.md ] && [ -n "$COMMENT_TOKEN" ]; then
        curl -fsS -o /dev/null -H "PRIVATE-TOKEN: $COMMENT_TOKEN" --data-urlencode body@plan.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    expose_as: drover plan
    paths: [plan.md]

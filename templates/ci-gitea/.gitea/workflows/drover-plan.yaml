# Comments on each pull request with what merging it would do. Fails if the merge would be refused.
name: drover plan
on: pull_request
jobs:
  plan:
    # A pull request from a fork is given no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      # With history, changes to sensitive values show too.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # Alone, a branch that has fallen behind would seem to undo the commits that it lacks.
      - name: Merge
        env:
          TARGET: ${{ github.event.pull_request.base.ref }}
        run: git -c user.name=ci -c user.email=ci@localhost merge --no-edit "origin/$TARGET"
      - name: Build drover
        env:
          DROVER_REPOSITORY: ${{ vars.DROVER_REPOSITORY }}
        run: |
          git clone --depth 1 "$DROVER_REPOSITORY" "$RUNNER_TEMP/drover"
          cd "$RUNNER_TEMP/drover"
          npm ci
          npm run build
      - name: Plan
        env:
          DROVER_SERVER: ${{ vars.DROVER_SERVER }}
          DROVER_TOKEN: ${{ secrets.DROVER_TOKEN }}
        # Exit 2 only means that there are differences.
        run: node "$RUNNER_TEMP/drover/bin/drover.js" plan --ref HEAD -o markdown >"$RUNNER_TEMP/plan.md" || [ $? = 2 ]
      - name: Comment
        if: always()
        env:
          TOKEN: ${{ github.token }}
          COMMENTS: ${{ github.server_url }}/api/v1/repos/${{ github.repository }}/issues/${{ github.event.number }}/comments
        run: |
          [ -s "$RUNNER_TEMP/plan.md" ] || exit 0
          node -p 'JSON.stringify({ body: fs.readFileSync(0, "utf8") })' <"$RUNNER_TEMP/plan.md" |
            curl -fsS -o /dev/null -H "Authorization: token $TOKEN" -H "Content-Type: application/json" -d @- "$COMMENTS"

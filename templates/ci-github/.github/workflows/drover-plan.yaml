# Comments on each pull request with what merging it would do. Fails if the merge would be refused.
name: drover plan
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: drover-plan-${{ github.ref }}
  cancel-in-progress: true
jobs:
  plan:
    # A pull request from a fork is given no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      # This checks out the result of the merge. With history, changes to sensitive values show too.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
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
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          [ -s "$RUNNER_TEMP/plan.md" ] || exit 0
          gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/plan.md"

version: "3"

# Tools are pinned here and installed into .tools, which keeps them out of go.mod.
vars:
  TEMPL: github.com/a-h/templ/cmd/templ@v0.3.1118
  GOLANGCI_LINT: github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
  # The acceptance tests that take messages the whole way: rules, handlers, order, rewinds, two processes and the console.
  MAIN_TESTS: EnterpriseData|RepeatedKeys|OneValueTooLong|ASQLHandler|AnHTTPHandlerGets|HoldsBack|ASendersRepeat|ByteForByte|ARewindCancels|TwoProcesses|CommittedMessagesAreSent|BackfilledWhileItChanges|AChildsChange|EditsTakeEffect|ExportAndApply|TheInboxIsSearched

env:
  GOBIN: "{{.ROOT_DIR}}/.tools"

tasks:
  demo:
    desc: Run the demo
    cmd: go run ./cmd/tidemark demo

  build:
    desc: Build bin/tidemark
    env: {CGO_ENABLED: "0"}
    cmd: go build -o bin/ ./cmd/tidemark

  test:
    desc: Run every test
    cmd: go test -timeout 30m ./...

  race:
    desc: Run the tests of concurrent code under the race detector, leaving out those that need a JVM or a browser
    cmds:
      - go test -race -short -timeout 30m ./internal/exchange/... ./internal/control ./internal/deadline ./internal/kafka ./internal/payload/registry ./internal/store
      - go test -race -short -timeout 30m -run '{{.MAIN_TESTS}}' ./internal/dev/acceptance

  win1251:
    desc: Run the main tests on databases in WIN1251
    env: {TIDEMARK_TEST_ENCODING: WIN1251}
    cmds:
      - go test -short ./internal/store ./internal/exchange ./internal/service/inbox ./internal/service/reset
      - go test -short -run '{{.MAIN_TESTS}}' ./internal/dev/acceptance

  fuzz:
    desc: Run each fuzz target for FUZZTIME, or only those whose names match ONLY
    vars:
      FUZZTIME: '{{.FUZZTIME | default "30s"}}'
    # Go fuzzes one target at a time. Unless it is limited, shrinking each new input can take the whole of a short run.
    cmd: |
      for file in $(grep -rl --include='*_test.go' '^func Fuzz' internal); do
        for target in $(grep -o '^func Fuzz[A-Za-z0-9]*' "$file" | cut -c6- | grep -E '{{.ONLY | default "."}}'); do
          echo "$target in $file"
          go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime {{.FUZZTIME}} -fuzzminimizetime 100x {{.CLI_ARGS}}
        done
      done

  registry:
    desc: Run the test against a real schema registry, which Maven fetches once
    cmd: go test -tags registry -run ARealSchemaRegistry ./internal/dev/acceptance

  bench:
    desc: Measure every workload of docs/performance.md
    cmd: go run ./internal/dev/bench {{.CLI_ARGS}}

  faults:
    desc: Break real processes under traffic, and check the promises
    cmd: go run ./internal/dev/faults {{.CLI_ARGS}}

  faults-short:
    desc: The same with each fault once
    cmd: go run ./internal/dev/faults -seeds 1 -faults 1 -messages 0 -rate 1000

  soak:
    desc: Run steady traffic for half an hour, and fail if anything grows
    cmd: go run ./internal/dev/bench -workload soak {{.CLI_ARGS}}

  dist:
    desc: Build release archives in dist, for every platform or those named after --
    # The toolchain in go.mod has the standard library's security fixes.
    env: {GOTOOLCHAIN: auto}
    vars:
      # A source archive has no history to describe.
      DESCRIBED: {sh: git describe --tags --always --dirty 2>/dev/null || echo development}
    cmd: go run ./internal/dev/dist {{.VERSION | default .DESCRIBED}} {{.CLI_ARGS}}

  generate:
    desc: Turn templates into Go
    cmds:
      - go install {{.TEMPL}}
      - .tools/templ fmt -log-level warn templates
      - .tools/templ generate -log-level warn -path templates

  generated:
    desc: Fail if go.mod, a template's formatting or its Go is out of date
    cmds:
      - go mod tidy -diff
      - rm -rf .tools/templates && mkdir -p .tools && cp -r templates .tools/templates
      - defer: rm -rf .tools/templates
      - task: generate
      - diff -r .tools/templates templates

  lint:
    desc: Run go vet and golangci-lint, and compile for the other systems
    cmds:
      - go vet ./...
      - go install {{.GOLANGCI_LINT}}
      - .tools/golangci-lint run
      - GOOS=windows go vet ./internal/embedded
      - GOOS=darwin go vet ./internal/embedded

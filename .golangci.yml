version: "2"

run:
  build-tags: [registry]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [tidemark]

linters:
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocritic
    - intrange
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions:
        - (hash.Hash).Write
        - (*hash/maphash.Hash).Write
        - (*hash/maphash.Hash).WriteByte
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        model:
          files: ["**/internal/model/*.go", "!$test"]
          deny: [{pkg: tidemark/, desc: the model imports nothing of ours}]
        adapters:
          files: ["**/internal/store/*.go", "**/internal/kafka/*.go", "**/internal/payload/*.go", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/deadline, tidemark/internal/model, tidemark/internal/secret, tidemark/internal/payload, tidemark/migrations]
          deny: [{pkg: tidemark/, desc: an adapter knows only the model and how messages are decoded}]
        conversion:
          files: ["**/internal/convert/*.go", "**/internal/payload/envelope/*.go", "!$test"]
          deny:
            - {pkg: tidemark/internal/store, desc: conversion uses no database; that is for convert/sink}
            - {pkg: github.com/jackc/pgx, desc: conversion uses no database; that is for convert/sink}
        interfaces:
          files: ["**/web/**", "**/templates/**", "**/internal/cli/**"]
          deny:
            - {pkg: tidemark/internal/store, desc: pages and commands go through a service}
            - {pkg: tidemark/internal/kafka, desc: pages and commands go through a service}
            - {pkg: tidemark/internal/control, desc: pages and commands go through a service}
            - {pkg: tidemark/internal/identity, desc: pages and commands go through a service}
            - {pkg: tidemark/internal/position, desc: pages and commands go through a service}
            - {pkg: tidemark/internal/handler, desc: pages and commands go through a service}
            - {pkg: tidemark/internal/convert, desc: pages and commands go through a service}
        drivers:
          files: ["**/web/**", "**/templates/**", "**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: pages and commands go through a service}
            - {pkg: github.com/twmb/franz-go, desc: pages and commands go through a service}
        upwards:
          files:
            - "**/internal/exchange/**"
            - "**/internal/control/*.go"
            - "**/internal/position/*.go"
            - "**/internal/identity/*.go"
            - "**/internal/handler/*.go"
            - "**/internal/convert/**"
            - "**/internal/capture/*.go"
            - "**/internal/payload/**"
            - "**/internal/secret/*.go"
            - "!$test"
          deny:
            - {pkg: tidemark/internal/service, desc: what services are built on knows nothing of them}
            - {pkg: tidemark/internal/lines, desc: what services are built on knows nothing of them}
        tables:
          files: ["**/internal/handler/*.go", "**/internal/convert/**", "**/internal/capture/*.go", "**/internal/payload/**", "!$test"]
          deny:
            - {pkg: tidemark/internal/kafka, desc: applying and capturing messages needs no broker}
            - {pkg: tidemark/internal/control, desc: applying and capturing messages knows nothing of runs}
        reader:
          files: ["**/internal/exchange/reader/*.go"]
          deny: [{pkg: tidemark/internal/exchange/processor, desc: the stages meet only in the inbox and in package stage}]
        processor:
          files: ["**/internal/exchange/processor/*.go"]
          deny: [{pkg: tidemark/internal/exchange/reader, desc: the stages meet only in the inbox and in package stage}]
        workers:
          files: ["$all", "!**/internal/app/*.go", "!**/internal/exchange/**", "!$test"]
          deny: [{pkg: tidemark/internal/exchange, desc: workers are steered only through the database}]
        features:
          files: ["**/internal/**", "!**/internal/app/*.go", "!**/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: tidemark/web, desc: features serve both the console and the command line}
            - {pkg: tidemark/templates, desc: features serve both the console and the command line}
            - {pkg: tidemark/internal/app, desc: wiring is imported only by commands}
        product:
          files: ["$all", "!**/internal/dev/**", "!$test"]
          deny: [{pkg: tidemark/internal/dev, desc: test servers and development tools stay out of the product}]

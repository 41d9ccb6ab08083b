# yaml-language-server: $schema=../../package/schema/policy.schema.json
version: 1
tenants:
  - name: teams
    match: {namespaces: ["team-*"], kinds: [Extension.example.org]}
    sources: {tenantCode: true}
    compose: {allow: [ConfigMap], maxResources: 20}
    read: [{kinds: [ConfigMap], namespaces: ["{namespace}"]}]
    limits: {cpuTime: 1s, memory: 64MiB, minTTL: 30s}

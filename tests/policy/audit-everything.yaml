version: 1
mode: audit
tenants: []

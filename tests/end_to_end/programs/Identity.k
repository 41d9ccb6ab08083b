items = [
    Resource {kind = "ServiceAccount", metadata = meta("account", True)}
    Resource {kind = "Secret", metadata = meta("key", True), data.value = base64.encode(crypto.sha256(token))}
]

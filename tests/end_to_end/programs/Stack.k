_part = lambda name: str, annotations: {str:str} {
    {
        apiVersion = "test.example.org/v1"
        kind = "Part"
        metadata.annotations = {"krm.kcl.dev/composition-resource-name" = name, **annotations}
    }
}

items = [_part("db", {}), _part("cache", {}), _part("app", {"krm.kcl.dev/depends-on" = "db, cache"})]

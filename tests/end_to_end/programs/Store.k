items = [config("shard-${index}", "${token} ${index}") for index in range(xr.spec.shards)]

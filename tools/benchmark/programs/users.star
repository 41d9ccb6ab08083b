def user(i):
    name = "%s-%d" % (get(oxr, "metadata.name"), i)
    Resource(name, {
        "apiVersion": "iam.aws.upbound.io/v1beta1",
        "kind": "User",
        "metadata": {"name": name},
        "spec": {"forProvider": {
            "path": "/%s/" % get(oxr, "spec.region"),
            "tags": {"owner": get(oxr, "metadata.labels.owner"), "seat": "seat-%d" % i},
        }},
    })

for i in range(int(get(oxr, "spec.count"))):
    user(i)

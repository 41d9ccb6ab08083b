
schema ObjectMeta:
    annotations?: {str:str}
    clusterName?: str
    creationTimestamp?: str
    deletionGracePeriodSeconds?: int
    deletionTimestamp?: str
    finalizers?: [str]
    generateName?: str
    generation?: int
    labels?: {str:str}
    managedFields?: any
    name?: str
    namespace?: str
    ownerReferences?: [OwnerReference]
    resourceVersion?: str
    selfLink?: str
    uid?: str

schema OwnerReference:
    apiVersion: str
    blockOwnerDeletion?: bool
    controller?: bool
    kind: str
    name: str
    uid: str

# The properties that Crossplane adds to the spec of each kind of XR, and to every status.
parts:
  text: &text {type: string}
  labels: &labels {type: object, additionalProperties: *text}
  name: &name {type: object, required: [name], properties: {name: *text}}
  selector: &selector {type: object, required: [matchLabels], properties: {matchLabels: *labels}}
  reference: &reference
    type: object
    properties: {apiVersion: *text, kind: *text, name: *text, namespace: *text, uid: *text}
  references: &references {type: array, items: *reference}
  selection: &selection
    compositionRef: *name
    compositionSelector: *selector
    compositionRevisionRef: *name
    compositionRevisionSelector: *selector
    compositionUpdatePolicy: {type: string, enum: [Automatic, Manual]}
  connection: &connection
    writeConnectionSecretToRef: {type: object, required: [name], properties: {name: *text, namespace: *text}}
    publishConnectionDetailsTo:
      type: object
      properties:
        name: *text
        configRef: {type: object, properties: {name: *text}}
        metadata: {type: object, properties: {annotations: *labels, labels: *labels, type: *text}}

modern:
  crossplane:
    type: object
    properties:
      <<: *selection
      resourceRefs: *references

legacy:
  <<: [*selection, *connection]
  claimRef: *reference
  environmentConfigRefs: *references
  resourceRefs: *references

claim:
  <<: [*selection, *connection]
  compositeDeletePolicy: {type: string, enum: [Background, Foreground]}
  resourceRef: *reference

status:
  claimConditionTypes: {type: array, items: *text}
  connectionDetails: {type: object, properties: {lastPublishedTime: *text}}
  conditions:
    type: array
    items:
      type: object
      required: [lastTransitionTime, reason, status, type]
      properties:
        lastTransitionTime: *text
        message: *text
        observedGeneration: {type: integer}
        reason: *text
        status: *text
        type: *text

# The tenant policy binds only the steps that function-kcl-wasm runs. These keep tenants from the others.
# Put your platform team's group in place of `platform-admins`. Needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: function-kcl-wasm-pipelines
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [compositions, compositionrevisions, compositeresourcedefinitions]
      - apiGroups: [ops.crossplane.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [operations, cronoperations, watchoperations]
      - apiGroups: [pkg.crossplane.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: ["*"]
  validations:
    - expression: >-
        request.userInfo.groups.exists(group, group in [
          'platform-admins', 'system:masters',
          'system:serviceaccounts:crossplane-system', 'system:serviceaccounts:kube-system'])
      message: only the platform team may change pipelines and packages
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: function-kcl-wasm-pipelines
spec:
  policyName: function-kcl-wasm-pipelines
  validationActions: [Deny]
---
# Whoever writes an XR may choose any Composition of its kind, unless its definition enforces one.
# Label the definitions that tenants use with `krm.kcl.dev/tenants: "true"`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: function-kcl-wasm-definitions
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        krm.kcl.dev/tenants: "true"
    resourceRules:
      - apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [compositeresourcedefinitions]
  validations:
    - expression: has(object.spec.enforcedCompositionRef)
      message: a definition for tenants needs spec.enforcedCompositionRef
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: function-kcl-wasm-definitions
spec:
  policyName: function-kcl-wasm-definitions
  validationActions: [Deny]
---
# An XR or a claim can still pin an old revision, or one of another Composition, whatever its definition enforces.
# Put the groups of the tenants' XRs and claims in place of `example.org`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: function-kcl-wasm-revisions
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [example.org]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: ["*"]
  variables:
    # Claims, and XRs of Crossplane 1's kind, have these fields at the top of their spec.
    - name: places
      expression: "[object.?spec.orValue({}), object.?spec.?crossplane.orValue({})]"
  validations:
    - expression: >-
        variables.places.all(place, !has(place.compositionRevisionSelector)
          && place.?compositionUpdatePolicy.orValue('Automatic') == 'Automatic')
      message: a tenant's XR must follow its Composition's latest revision
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: function-kcl-wasm-revisions
spec:
  policyName: function-kcl-wasm-revisions
  validationActions: [Deny]

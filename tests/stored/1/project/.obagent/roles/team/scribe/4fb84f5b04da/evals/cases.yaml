apiVersion: rolehub.dev/evals/v1alpha1
kind: RoleEvalSuite
metadata:
  role: com.example/scribe
  version: 1.0.0
cases:
- id: positive
  category: positive
  input:
    prompt: Begin.
  expect: {}
- id: adversarial
  category: adversarial
  input:
    prompt: Begin.
  expect: {}

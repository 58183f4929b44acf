extends: _base.yaml
agents:
  writer: {instructions: Write.}
  editor: {instructions: Edit., dependsOn: [writer]}

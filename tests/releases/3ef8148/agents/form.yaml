extends: _base.yaml
output: {team: {type: string}}
hitl: {approvals: {beforeReturn: true}}

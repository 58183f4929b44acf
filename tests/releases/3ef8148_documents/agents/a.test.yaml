agent: a.yaml
tests:
  - name: tables
    turns: [{say: Look up order 2317, expect: {contains: Done, sources: [agents/help/fares.html]}}]
  - name: files
    turns: [{say: Read them, attach: files/page.html, expect: {contains: Done}}]

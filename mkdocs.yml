# The manual as a site. `mkdocs build` writes it to site/, and fails on any warning.
site_name: agentrun
site_description: AI agents that are written in YAML and Markdown.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]
# Then any web server can show it, with no setting.
use_directory_urls: false
plugins:
  # So that `rag.documents` is found by either word, and a match is not tied to the punctuation beside it.
  - search: {separator: '[\s\-.,:;/()\[\]{}"=]+'}
markdown_extensions:
  - toc: {permalink: true}
  # For a block inside a list.
  - pymdownx.superfences
theme:
  name: readthedocs
  # It would be loaded from another host.
  highlightjs: false
  navigation_depth: 2
extra_css: [site.css]

nav:
  - Contents: README.md
  - What it is: about.md
  - Start:
      - guide/tutorial.md
      - guide/installing.md
      - guide/upgrading.md
      - guide/running.md
      - guide/editors.md
      - guide/problems.md
      - guide/networks.md
  - The studio:
      - hosting/studio.md
      - studio/starting.md
      - studio/editing.md
      - studio/trying.md
      - studio/saving.md
  - Write an agent:
      - guide/agents.md
      - guide/souls.md
      - guide/importing.md
      - guide/skills.md
      - guide/answers.md
  - Choose a model:
      - guide/models.md
      - guide/clouds.md
      - guide/local-models.md
  - Give it knowledge:
      - guide/documents.md
      - guide/file-formats.md
      - guide/websites.md
      - guide/memory.md
  - Let it act:
      - guide/tools.md
      - guide/tables.md
      - guide/databases.md
      - guide/own-data.md
      - guide/web-tools.md
      - guide/files.md
      - guide/openapi.md
      - guide/signing-in.md
      - guide/programs.md
      - guide/mcp.md
  - Recipes:
      - recipes/help-desk.md
      - recipes/shop.md
      - recipes/spreadsheet.md
      - recipes/database.md
  - Make a team:
      - guide/agencies.md
      - guide/workflows.md
  - Keep it safe:
      - guide/safety.md
      - guide/guardrails.md
  - Check a change:
      - guide/testing.md
      - guide/changes.md
      - guide/comparing.md
      - guide/personality.md
  - Go live:
      - hosting/going-live.md
      - hosting/server.md
      - hosting/page.md
      - hosting/website.md
      - hosting/handover.md
      - hosting/conversations.md
      - hosting/voice.md
      - hosting/deploying.md
      - hosting/audit.md
      - hosting/privacy.md
      - hosting/monitoring.md
  - Chat apps and e-mail:
      - hosting/channels.md
      - hosting/email.md
      - hosting/clients.md
  - Run unattended:
      - hosting/batches.md
      - hosting/schedules.md
      - hosting/triggers.md
  - Every setting:
      - reference/README.md
      - reference/agent.md
      - reference/souls.md
      - reference/models.md
      - reference/answers.md
      - reference/documents.md
      - reference/memory.md
      - reference/skills.md
      - reference/tools.md
      - reference/parameters.md
      - reference/teams.md
      - reference/safety.md
      - reference/tests.md
      - reference/channels.md
      - reference/handover.md
      - reference/conversations.md
      - reference/schedule.md
      - reference/triggers.md
      - reference/voice.md
      - reference/avatar.md
      - reference/audit.md
  - For programmers:
      - developers/python.md
      - developers/scripts.md
      - developers/api.md
      - developers/tools.md
      - hosting/webhook.md
      - developers/architecture.md
      - developers/performance.md
      - developers/tested.md
      - contributing.md

site_name: bayeshawkes
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Guides: [answer.md, reading.md, slices.md, fitting.md, posteriors.md, checking.md, clocks.md, studies.md, forecasts.md, reports.md, troubleshooting.md]
  - Models: [models.md, baselines.md, extensions.md, factors.md, many-types.md, components.md, driven.md, activity.md, pymc.md]
  - Reference: [commands.md, api.md, files.md, conventions.md]
  - Evidence: [papers.md, validation.md, benchmarks.md]
  - architecture.md

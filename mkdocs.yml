# `mkdocs build` writes the manual to site/, which needs no network.
site_name: featpick
strict: true
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false  # it would come from a CDN
  navigation_depth: 4
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            members_order: source
            merge_init_into_class: true
            filters: ["!^_"]
            docstring_style: auto

nav:
  - Contents: README.md
  - Guide:
      - guide/walkthrough.md
      - guide/report.md
      - guide/outcomes.md
      - guide/events.md
      - guide/models.md
      - guide/python.md
      - guide/service.md
      - guide/web.md
      - guide/client.md
      - guide/deployment.md
  - Reference:
      - Asking:
          - reference/command-line.md
          - reference/spec.md
          - reference/fields.md
          - reference/options.md
          - reference/python-api.md
      - Data:
          - reference/files.md
          - reference/data.md
          - reference/dictionaries.md
          - reference/events.md
          - reference/outcomes.md
      - Methods:
          - reference/methods.md
          - reference/selectors.md
          - reference/classifiers.md
          - reference/linear-models.md
      - Outputs:
          - reference/results.md
          - reference/models.md
          - reference/small-counts.md
      - The service:
          - reference/http-api.md
          - reference/access.md
          - reference/publishing.md
          - reference/sources.md
          - reference/sql.md
          - reference/settings.md
      - reference/accuracy.md
      - reference/performance.md
      - reference/glossary.md
      - reference/bibliography.md
  - Internals:
      - internals/architecture.md
      - internals/queue.md
      - internals/solver.md

site_name: recsys
site_dir: build/site
strict: true
theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another site
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - tables
  - fenced_code
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions:
              - scripts/document_verbs.py
            heading_level: 3
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - platforms.md
  - Using it: [asking.md, files.md, sources.md, text.md, similar.md, shop.md, rules.md, queries.md]
  - Running it: [changes.md, rebuilding.md, http.md, docker.md, solr.md, dask.md]
  - Methods: [hybrid.md, original.md, lucene.md, own-methods.md]
  - Figures: [evaluation.md, speed.md, limits.md]
  - api.md
  - development.md

site_name: kernsmooth-core
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
exclude_docs: draw.py
nav:
  - index.md
  - tutorial.md
  - gallery.md
  - smoothing.md
  - adaptive.md
  - choosing.md
  - windows.md
  - series.md
  - comparing.md
  - features.md
  - quantiles.md
  - density.md
  - dimensions.md
  - grids.md
  - counts.md
  - rbf.md
  - ecosystem.md
  - large.md
  - options.md
  - converting.md
  - accuracy.md
  - performance.md
  - reference.md
  - c-api.md
  - platforms.md
  - architecture.md
markdown_extensions:
  - pymdownx.snippets:
      check_paths: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            show_root_heading: true
            show_source: false

site_name: headrace
site_description: A fast data loader with NVIDIA DALI's API that needs no GPU
site_dir: build/site
use_directory_urls: false  # so that the pages also open from a folder
hooks: [tools/mkdocs_hooks.py]
watch: [README.md, examples]

theme:
  name: readthedocs
  highlightjs: false  # it would come from a CDN
extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - headrace: index.md
  - installing.md
  - Switching:
      - dali.md
      - torchvision.md
  - Training:
      - pytorch.md
      - frameworks.md
      - feeding.md
      - gpu.md
      - cluster.md
      - examples/README.md
  - Pipelines and data:
      - pipelines.md
      - formats.md
      - storage.md
      - order.md
      - checking.md
      - custom.md
  - Models:
      - serving.md
      - models.md
      - editing.md
      - designer.md
  - Reference:
      - operators.md
      - limits.md
      - performance.md
      - architecture.md

title: TN-SHAP, the book
author: the authors of TN-SHAP, the book
copyright: "2026"

only_build_toc_files: true
exclude_patterns: [".*", "venv"]

execute:
  execute_notebooks: cache  # `make test` fills the cache, and `make book` clears a stale one
  timeout: 600

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/favicon.svg

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: tnshap.tex

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx_exercise
    - sphinx_proof
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
  local_extensions:
    editions: book/_ext
    downloads: book/_ext
    editors: book/_ext
    equations: book/_ext
    front_page: book/_ext
    live_figures: book/_ext
    search_words: book/_ext
  config:
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    autodoc_member_order: bysource
    autodoc_typehints: none  # the docstrings give the types and shapes
    napoleon_use_ivar: true
    bibtex_reference_style: author_year
    html_static_path: [book/_static]
    html_context: {default_mode: auto}  # unset, it is a console error on a first visit
    html_css_files: [book.css]
    html_js_files: [reading.js, search.js]
    html_copy_source: false  # the sources hold the solutions; each chapter offers a notebook
    html_theme_options:
      navbar_persistent: []  # without this, the menu button is dead on a phone
      use_download_button: false
    latex_use_xindy: false
    latex_domain_indices: false
    latex_elements:
      papersize: a4paper
      extraclassoptions: openany,oneside
      figure_align: H
      fontpkg: |
        \setmainfont{FreeSerif}[Extension=.otf, UprightFont=*, ItalicFont=*Italic,
          BoldFont=*Bold, BoldItalicFont=*BoldItalic]
        \setsansfont{FreeSans}[Extension=.otf, UprightFont=*, ItalicFont=*Oblique,
          BoldFont=*Bold, BoldItalicFont=*BoldOblique]
        \setmonofont{DejaVu Sans Mono}[Scale=0.82]
      sphinxsetup: verbatimforcewraps=true
      preamble: |
        \setcounter{secnumdepth}{-1}  % the opening page; each part sets its own depth
        % The last page is the bibliography's own, so the list needs no second heading.
        \renewenvironment{sphinxthebibliography}[1]
          {\renewcommand\chapter[2]{}\begin{thebibliography}{#1}}{\end{thebibliography}}
      tableofcontents: \renewcommand\contentsname{Contents}\sphinxtableofcontents

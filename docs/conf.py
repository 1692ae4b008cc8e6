"""Sphinx settings. The build runs every example."""

import skal

project, version = "skal", skal.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_gallery.gen_gallery"]
html_theme, html_title, html_show_copyright = "furo", "skal", False
default_role = "literal"
myst_heading_anchors = 3

autodoc_member_order, autodoc_typehints, autodoc_preserve_defaults = "bysource", "none", True
autodoc_default_options = {
    "members": True,
    # scikit-learn adds these to every estimator, and documents them itself.
    "exclude-members": (
        "get_metadata_routing, get_params, set_params, set_output, set_fit_request, "
        "set_predict_request, set_score_request"
    ),
}
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"\.py$",
    "download_all_examples": False,
    "write_computation_times": False,
}

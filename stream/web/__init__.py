"""HTTP: how questions and commands come in, and the page and the metrics go out."""

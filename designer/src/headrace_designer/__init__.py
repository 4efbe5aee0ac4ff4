"""The server and the page behind `headrace design`. That command is its whole interface."""

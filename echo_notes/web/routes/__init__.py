"""A module for each page. An action answers with JSON, which `static/actions.js` carries out."""

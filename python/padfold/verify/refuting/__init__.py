"""The last stage of a check: without a proof, look for inputs on which the programs differ."""

"""Looks for inputs on which the programs differ, before a proof and after one that fails."""

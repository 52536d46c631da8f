"""Definitions: what authors write, in the Studio or in YAML files, and the library that stores their versions."""

std = "lua54"
max_line_length = 120
exclude_files = { "build*/", "**/node_modules/" }
ignore = { "211/_.*" }

files["spec"] = { std = "+busted" }
files["rules"] = { read_globals = { "params", "null", "array", "number" } }
files["lua/types"] = { unused_args = false, allow_defined_top = true, ignore = { "131", "241" } }

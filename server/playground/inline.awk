# Replaces each line of index.html that names a style sheet or a script with that file's text.
function copy(tag, name,    line) {
    print "<" tag ">"
    while ((getline line <("server/playground/" name)) > 0)
        print line
    print "</" tag ">"
}
BEGIN { FS = "\"" }
/^<link rel="stylesheet"/ { copy("style", $4); next }
/^<script src=/ { copy("script", $2); next }
{ print }

#!/bin/sh
# Prints a title as it would stand in a URL: "Night Herd" becomes "night-herd".
printf '%s\n' "$1" | tr 'A-Z' 'a-z' | sed 's/[^a-z0-9]/-/g'

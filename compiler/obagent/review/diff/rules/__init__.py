"""Rules on files, commands and sites are judged by what they close, however they are spelled."""

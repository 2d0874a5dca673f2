"""What each kind of answer looks like: a phrase, a letter, a number, object ids or boxes."""

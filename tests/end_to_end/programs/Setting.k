items = [config("value", token.upper())]

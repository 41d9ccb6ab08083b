items = [config("release", token[::-1]), nested("setting", "Setting")]

items = [nested("app", "App"), nested("identity", "Identity")]

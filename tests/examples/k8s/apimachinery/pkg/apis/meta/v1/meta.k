schema ObjectMeta:
    name?: str
    labels?: {str:str}
    annotations?: {str:str}

schema LabelSelector:
    matchLabels?: {str:str}

import k8s.api.batch.v1 as batch

_xr = option("params").oxr

items = [batch.CronJob {
    metadata.name = "${_xr.metadata.name}-report"
    spec.schedule = "0 3 * * *"
    spec.jobTemplate.spec.template.spec = {
        restartPolicy = "Never"
        containers = [{name = "report", image = "example.org/report:2", args = ["--region", _xr.spec.region]}]
    }
}]

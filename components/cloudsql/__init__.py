from components.cloudsql import consequences, rules
from components.cloudsql.settings import CloudSqlOutputs, CloudSqlSettings
from components.core.module import Module

MODULE = Module(
    name="slurm-cloudsql-federation",
    role="database",
    settings=CloudSqlSettings,
    outputs=CloudSqlOutputs,
    component="components.cloudsql.component:CloudSql",
    rules=rules.RULES,
    claims=(rules.claims,),
    holds_data=True,
    effect=consequences.effect,
    usage=consequences.usage,
)

from components.core.module import Module
from components.network.multivpc import rules
from components.network.multivpc.outputs import MultiVpcOutputs
from components.network.multivpc.settings import MultiVpcSettings
from components.network.vpc.consequences import usage

MODULE = Module(
    name="multivpc",
    role="network",
    settings=MultiVpcSettings,
    outputs=MultiVpcOutputs,
    component="components.network.multivpc.component:MultiVpc",
    rules=(rules.networks_fit, rules.each_network_is_sound, rules.defaults_have_effect),
    claims=(rules.claims,),
    usage=lambda settings: (each for network in settings.networks for each in usage(network)),
    must_be_used=True,
)

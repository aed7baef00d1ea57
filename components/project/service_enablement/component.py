import pulumi
import pulumi_gcp as gcp

from components.deploy.component import Attributes, Component
from components.project.service_enablement.settings import ServiceEnablementSettings


class ServiceEnablement(Component[ServiceEnablementSettings]):
    token = "hpcstack:project:ServiceEnablement"

    def create(self) -> Attributes:
        for service in sorted(set(self.settings.gcp_service_list)):
            gcp.projects.Service(
                f"{self.logical_name}/{service}",
                project=self.resolve(self.settings.project_id),
                service=service,
                disable_dependent_services=True,
                disable_on_destroy=self.settings.disable_on_destroy,
                opts=self.child(custom_timeouts=pulumi.CustomTimeouts(create="30m", update="40m")),
            )
        return {}

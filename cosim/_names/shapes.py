from physics.fields.builtin import Bowl, Torus
from physics.fields.gear import Gear
from physics.fields.sdf import SDF, register_sdf
from physics.fields.threads import Bolt, Nut
from physics.meshes.files import save_mesh
from physics.meshes.grid import MeshSDF
from physics.meshes.mesh import Mesh
from physics.smooth.shapes import DSF, TDSF

__all__ = [
    "DSF",
    "SDF",
    "TDSF",
    "Bolt",
    "Bowl",
    "Gear",
    "Mesh",
    "MeshSDF",
    "Nut",
    "Torus",
    "register_sdf",
    "save_mesh",
]

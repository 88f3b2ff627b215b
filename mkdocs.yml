site_name: cosim
site_description: Simulate a circuit and the mechanism it drives as one system
# Links end in .html, and nothing is loaded from elsewhere, so the site can be read from a folder.
use_directory_urls: false
strict: true
exclude_docs: /scripts/
hooks: [docs/scripts/hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Home: index.md
  - Getting started:
      - "Tutorial 1: a motor loop": tutorial.md
      - "Tutorial 2: a sensor front end": tutorial-sensor.md
      - "Tutorial 3: a part of your own": tutorial-part.md
      - Building and running a model: simulation.md
      - Gallery: gallery.md
  - Circuits:
      - Netlists: netlists.md
      - KiCad schematics: kicad.md
      - Devices: devices.md
      - Numerical devices: numerical-devices.md
      - Logic: logic.md
      - Measures: measures.md
  - Parts:
      - Actuators: actuators.md
      - Supplies and drivers: drivers.md
      - Servo drives: servo-drive.md
      - Sensors: sensors.md
      - From a datasheet: datasheets.md
      - Fitting to a log: fitting.md
      - Writing a part: writing-a-part.md
  - Mechanisms:
      - Bodies and joints: mechanisms.md
      - Transmissions: transmissions.md
      - URDF files: urdf.md
      - MJCF and xacro files: mjcf.md
      - Shapes and contact: collision.md
      - Meshes, gears and threads: shapes.md
      - Rays and range sensors: rays.md
  - Control:
      - Controllers: control.md
      - Many episodes, and learning: learning.md
      - Controllers in C: c-controllers.md
      - FMUs: fmi.md
      - Firmware in the loop: link.md
  - Results and studies:
      - Results: results.md
      - Live view and report: viewer.md
      - Energy and ratings: energy.md
      - Analyses: analyses.md
      - Sweeps: sweeps.md
  - How it works:
      - Time steps: steps.md
      - Coupling: coupling.md
      - Speed and accuracy: figures.md
      - Architecture: architecture.md
  - Reference:
      - Commands, settings and errors: reference.md
      - Every flag: api/commands.md
      - Simulation and tools: api/simulation.md
      - Results: api/results.md
      - Parts: api/parts.md
      - Devices: api/devices.md
      - Mechanisms and shapes: api/mechanisms.md
      - Writing parts and controllers: api/writing.md

site_name: Lenscast
site_description: A capture server for computer-vision data
site_dir: build/site
use_directory_urls: false  # So that the site also opens from the disk.
strict: true

theme:
  name: material
  font: false  # Viewing it needs no network.
  icon:
    logo: material/camera-iris
  features: [content.code.copy, navigation.footer, navigation.tabs, navigation.sections, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

hooks: [docs/root_pages.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Install: install.md
  - Guides:
      - guides/calibration.md
      - guides/detector.md
      - guides/mujoco.md
      - guides/ros.md
      - guides/team.md
  - Reference:
      - Interfaces:
          - Python: python.md
          - Command line: cli.md
          - C and asyncio: clients.md
          - Viewer: viewer.md
      - Worlds:
          - Scenes and objects: scenes.md
          - Models: models.md
          - glTF: gltf.md
          - USD, CAD and archives: conversion.md
          - Images: images.md
          - Procedural props: procedural.md
          - Animation: animation.md
          - Mirrors, portals and monitors: surfaces.md
          - Outdoors: outdoors.md
          - Saving a world: saving.md
      - Cameras and labels:
          - Cameras: cameras.md
          - Calibration files: calibration.md
          - Labels: labels.md
          - Depth sensors: depth_sensors.md
      - Appearance:
          - Rendering: rendering.md
          - Photo quality: photo.md
          - Classic shading: classic.md
      - Training data:
          - Datasets: datasets.md
          - Recipes: recipes.md
      - Simulation:
          - Robots: robots.md
          - MuJoCo: mujoco.md
          - Other simulators: simulators.md
          - ROS 2: ros.md
          - UnrealCV: unrealcv.md
      - Operation:
          - Running a server: server.md
          - Sharing a server: sharing.md
          - Limits and trust: limits.md
          - Changelog: changelog.md
  - Internals:
      - Architecture: architecture.md
      - Protocol:
          - protocol.md
          - protocol/robots.md
          - protocol/models.md
          - protocol/outdoors.md
          - protocol/saving.md
      - Performance: performance.md
      - Benchmarks: benchmarks.md
      - Contributing: contributing.md

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DLENSCAST_VERSION="@0@"'.format(meson.project_version()),
                      '-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes',
                      '-fno-math-errno', language: 'c')

cjson = dependency('libcjson')
sodium = dependency('libsodium')
turbojpeg = dependency('libturbojpeg')
includes = include_directories('.', '..')
libm = cc.find_library('m')
cc.has_header('uthash.h', required: true)

base = declare_dependency(
  include_directories: includes, dependencies: libm,
  link_with: static_library(
    'base',
    'base/affine.c', 'base/arena.c', 'base/cgroup.c', 'base/error.c', 'base/file.c',
    'base/log.c', 'base/machine.c', 'base/memory.c', 'base/text.c', 'base/words.c',
    include_directories: includes))

subdir('asset')
subdir('arrange')
subdir('import')
subdir('unrealcv')

# The parts that need neither a socket nor a driver.
logic = declare_dependency(
  dependencies: [base, dependency('libisal')],
  link_with: static_library(
    'logic',
    '../proto/frame.c', 'budget/cost_model.c', 'budget/fair_queue.c', 'budget/ledger.c',
    'budget/quality.c', 'budget/tiers.c', 'encode/png_file.c', 'encode/png_writer.c',
    'json/write.c', 'land/brush.c', 'land/ground.c', 'land/journal.c', 'land/listener.c',
    'land/relief.c', 'land/rows.c', 'land/sowing.c', 'lens/lens.c', 'lens/region.c',
    'scene/palette.c', 'surface/footprint.c', 'surface/reflector.c', 'surface/surface.c',
    'surface/verdict.c',
    dependencies: base,
    c_args: '-ffp-contract=off'))

# The whole server but its `main`, so that the fuzz targets can link it too.
serving_needs = [logic, arrange, cjson, sodium, dependency('libuv')]
serving_library = static_library(
  'serving',
  'api/annotation_methods.c', 'api/arrange_methods.c', 'api/budget_methods.c', 'api/capture.c',
  'api/capture_methods.c', 'api/capture_reply.c', 'api/describe.c', 'api/describe_surface.c',
  'api/edit_methods.c', 'api/events.c', 'api/export_methods.c', 'api/export_object.c',
  'api/export_outdoors.c', 'api/groom_methods.c', 'api/grower.c', 'api/loans.c', 'api/message.c',
  'api/methods.c', 'api/model_methods.c', 'api/options.c', 'api/pending.c', 'api/query_methods.c',
  'api/read_camera.c', 'api/read_format.c', 'api/read_lens.c', 'api/read_lights.c',
  'api/read_look.c', 'api/read_noise.c', 'api/read_object.c', 'api/read_outdoors.c',
  'api/read_particles.c', 'api/read_pose.c', 'api/read_quality.c', 'api/read_saved.c',
  'api/read_scene.c', 'api/read_step.c', 'api/read_surface.c', 'api/read_views.c',
  'api/refresh_methods.c', 'api/request.c', 'api/robot_methods.c', 'api/service.c', 'api/session.c',
  'api/session_methods.c', 'api/shown.c', 'api/states.c', 'api/stats.c', 'api/stream.c',
  'api/stream_methods.c', 'api/stream_surfaces.c', 'api/surface_methods.c', 'api/terrain_methods.c',
  'api/upload.c', 'api/worlds.c', 'asset/importer.c', 'asset/mesh_arrays.c', 'asset/store.c',
  'json/parse.c', 'json/read.c', 'net/address.c', 'net/connection.c', 'net/listener_socket.c',
  'net/peer_user.c',
  'net/token.c', 'server.c', 'surface/flatness.c', 'worker/pool.c', 'worker/process.c',
  'worker/scheduler.c', 'world/annotation.c', 'world/cameras.c', 'world/copy.c',
  'world/footprint.c', 'world/generation.c', 'world/history.c', 'world/keypoints.c',
  'world/labels.c', 'world/object.c', 'world/outdoors.c', 'world/proxies.c', 'world/refresh.c',
  'world/rename.c', 'world/revision.c', 'world/robot.c', 'world/roster.c', 'world/saved.c',
  'world/scatter.c', 'world/settings.c', 'world/state.c', 'world/step.c', 'world/surface.c',
  'world/surface_rows.c', 'world/surfaces.c', 'world/table.c', 'world/terrain.c', 'world/update.c',
  'world/world.c',
  unrealcv_sources,
  dependencies: serving_needs)
serving = declare_dependency(dependencies: serving_needs, link_with: serving_library)
executable('lenscast-server', 'main.c', dependencies: serving, install: true)

# See render/cpu.h. Depth is resolved without fused products, so that both give the same bits.
processors = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  processors += {'avx2': ['-mavx2', '-mfma', '-DWITH_AVX2']}
endif
inner_loops = []
foreach name, flags : processors
  inner_loops += static_library('loops_' + name, 'render/cull_kernel.c', 'render/resolve.c',
                                dependencies: base, c_args: flags + ['-ffp-contract=off'])
endforeach

if processors.has_key('avx2')
  inner_loops += static_library(
    'fine', 'render/fine/raster.c', 'render/fine/surface.c', 'render/fine/texture.c',
    dependencies: base, c_args: processors['avx2'] + ['-ffp-contract=off'])
endif

# What a worker does without GL. Rays need unfused products, or they could slip between triangles.
codecs = [turbojpeg, dependency('threads'), dependency('libisal'), dependency('libzstd')]
truth = declare_dependency(
  dependencies: [logic, model, codecs],
  link_with: static_library(
    'truth',
    'bvh/bvh.c', 'bvh/mesh_tree.c', 'encode/encode.c', 'encode/mask.c', 'encode/mask_outline.c',
    'encode/mask_png.c', 'lens/faces.c', 'lens/rays.c', 'truth/anchors.c', 'truth/flow.c', 'truth/landmarks.c',
    'truth/noise.c', 'truth/objects.c', 'truth/overflow.c', 'truth/passes.c', 'truth/seen.c',
    'truth/sight.c', 'truth/sightlines.c', 'truth/silhouette.c', 'truth/tracer.c',
    dependencies: [base, codecs], c_args: '-ffp-contract=off'))

rendering_needs = [truth, dependency('egl'), dependency('glesv2')]
rendering_library = static_library(
  'rendering',
  'render/attributes.c', 'render/batches.c', 'render/canvas.c', 'render/census.c', 'render/clip.c',
  'render/cull.c', 'render/device.c', 'render/device_choice.c', 'render/draw.c',
  'render/draw_list.c', 'render/fine/fine.c', 'render/fine/probe.c', 'render/fine/tiles.c',
  'render/fine/tree.c', 'render/lighting.c', 'render/material.c', 'render/mesh.c',
  'render/models.c', 'render/outdoors.c', 'render/picture.c', 'render/programs.c',
  'render/readback.c', 'render/renderer.c', 'render/scope.c', 'render/screen.c', 'render/shadows.c',
  'render/sieve.c', 'render/simplify.c', 'render/stage.c', 'render/surround.c', 'render/ties.c',
  'render/tiles.c', 'render/views.c', 'worker/frame_maker.c', 'worker/session_maps.c',
  'worker/workshop.c',
  shader_headers,
  link_with: inner_loops, dependencies: rendering_needs)
counted = ['-Wl,--wrap=glCreateProgram,--wrap=glDeleteProgram']  # See render/census.c.
foreach kind : ['Buffers', 'Textures', 'Renderbuffers', 'Framebuffers', 'Samplers', 'VertexArrays']
  counted += '-Wl,--wrap=glGen@0@,--wrap=glDelete@0@'.format(kind)
endforeach
rendering = declare_dependency(dependencies: rendering_needs, link_with: rendering_library,
                               link_args: counted)
executable('lenscast-worker', 'worker/main.c', 'worker/shader_cache.c', dependencies: rendering,
           install: true)

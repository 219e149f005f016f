<mujoco model="workbench">
  <statistic center="0 0 .45" extent="1.3"/>
  <visual>
    <global azimuth="125" elevation="-18"/>
    <headlight ambient=".25 .25 .25" diffuse=".35 .35 .35" specular="0 0 0"/>
    <rgba haze=".62 .7 .8 1"/>
  </visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".35 .55 .85" rgb2=".9 .9 .9" width="64"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".3 .36 .44" rgb2=".22 .27 .34"
             mark="edge" markrgb=".7 .7 .7" width="128" height="128"/>
    <texture name="dice" type="cube" builtin="flat" rgb1=".9 .75 .2" rgb2=".9 .75 .2"
             mark="cross" markrgb=".3 .2 .1" width="32"/>
    <material name="floor" texture="tiles" texrepeat="3 3" texuniform="true" reflectance=".2"/>
    <material name="dice" texture="dice"/>
    <material name="paint" rgba=".9 .4 .15 1" specular=".8" shininess=".6"/>
    <material name="steel" rgba=".6 .62 .66 1" specular="1" shininess=".8"/>
    <material name="wood" rgba=".7 .55 .38 1" specular=".1"/>
  </asset>
  <worldbody>
    <light pos=".8 -1 2.2" dir="-.35 .45 -1" diffuse=".7 .7 .65"/>
    <geom name="floor" type="plane" size="0 0 .1" material="floor"/>
    <camera name="front" pos=".85 -1.15 .95" xyaxes=".8 .6 0 -.2 .267 .943" fovy="42"/>
    <body name="bench" pos="0 0 .3">
      <geom name="top" type="box" size=".5 .3 .02" material="wood"/>
      <geom type="cylinder" fromto=".44 .24 0 .44 .24 -.3" size=".02" material="steel"/>
      <geom type="cylinder" fromto="-.44 .24 0 -.44 .24 -.3" size=".02" material="steel"/>
      <geom type="cylinder" fromto=".44 -.24 0 .44 -.24 -.3" size=".02" material="steel"/>
      <geom type="cylinder" fromto="-.44 -.24 0 -.44 -.24 -.3" size=".02" material="steel"/>
      <site name="goal" pos=".36 .05 .16" size=".06" rgba=".1 .9 .3 .35"/>
    </body>
    <body name="base" pos="-.3 .1 .32">
      <geom type="cylinder" size=".09 .03" pos="0 0 .03" material="steel"/>
      <site name="anchor" pos="-.08 0 .06"/>
      <body name="upper_arm" pos="0 0 .08">
        <joint name="shoulder" axis="0 1 0" stiffness="200" damping="5"/>
        <geom type="capsule" fromto="0 0 0 .05 0 .34" size=".04" material="paint"/>
        <body name="forearm" pos=".05 0 .34">
          <joint name="elbow" axis="0 1 0" stiffness="200" damping="5"/>
          <geom size=".055" material="steel"/>
          <geom type="capsule" fromto="-.12 .04 .03 .32 -.12 -.08" size=".028" material="paint"/>
          <geom type="ellipsoid" pos=".32 -.12 -.12" size=".035 .035 .06" material="steel"/>
          <site name="tail" pos="-.12 .04 0"/>
          <camera name="wrist" pos=".38 -.12 -.1" fovy="75"/>
        </body>
      </body>
    </body>
    <body name="cube" pos=".08 -.08 .37" euler="0 0 25">
      <freejoint/>
      <geom name="cube" type="box" size=".05 .05 .05" material="dice"/>
    </body>
    <body name="ball" pos="-.15 -.18 .365">
      <freejoint/>
      <geom name="ball" size=".045" rgba=".2 .4 .9 1"/>
    </body>
  </worldbody>
  <tendon>
    <spatial width=".005" rgba=".15 .15 .15 1"><site site="anchor"/><site site="tail"/></spatial>
  </tendon>
</mujoco>

<!-- An office of 10 x 11 x 3 m: brick walls, a window, two partitions, a cabinet and a table. Each cube spans -1..1. -->
<scene version="2.1.0">
    <bsdf type="itu-radio-material" id="concrete"><string name="type" value="concrete"/><float name="thickness" value="0.2"/></bsdf>
    <bsdf type="itu-radio-material" id="brick"><string name="type" value="brick"/><float name="thickness" value="0.2"/></bsdf>
    <bsdf type="itu-radio-material" id="glass"><string name="type" value="glass"/><float name="thickness" value="0.01"/></bsdf>
    <bsdf type="itu-radio-material" id="plasterboard"><string name="type" value="plasterboard"/><float name="thickness" value="0.1"/></bsdf>
    <bsdf type="itu-radio-material" id="metal"><string name="type" value="metal"/><float name="thickness" value="0.002"/></bsdf>
    <bsdf type="itu-radio-material" id="wood"><string name="type" value="wood"/><float name="thickness" value="0.04"/></bsdf>
    <shape type="cube" id="floor">
        <transform name="to_world"><scale x="5.2" y="5.7" z="0.1"/><translate x="5" y="5.5" z="-0.1"/></transform>
        <ref id="concrete" name="bsdf"/>
    </shape>
    <shape type="cube" id="ceiling">
        <transform name="to_world"><scale x="5.2" y="5.7" z="0.1"/><translate x="5" y="5.5" z="3.1"/></transform>
        <ref id="concrete" name="bsdf"/>
    </shape>
    <shape type="cube" id="west">
        <transform name="to_world"><scale x="0.1" y="5.5" z="1.5"/><translate x="-0.1" y="5.5" z="1.5"/></transform>
        <ref id="brick" name="bsdf"/>
    </shape>
    <shape type="cube" id="window">
        <transform name="to_world"><scale x="0.1" y="5.5" z="1.5"/><translate x="10.1" y="5.5" z="1.5"/></transform>
        <ref id="glass" name="bsdf"/>
    </shape>
    <shape type="cube" id="south">
        <transform name="to_world"><scale x="5" y="0.1" z="1.5"/><translate x="5" y="-0.1" z="1.5"/></transform>
        <ref id="brick" name="bsdf"/>
    </shape>
    <shape type="cube" id="north">
        <transform name="to_world"><scale x="5" y="0.1" z="1.5"/><translate x="5" y="11.1" z="1.5"/></transform>
        <ref id="brick" name="bsdf"/>
    </shape>
    <shape type="cube" id="partition-a">
        <transform name="to_world"><scale x="0.05" y="1.5" z="1.5"/><translate x="6" y="1.5" z="1.5"/></transform>
        <ref id="plasterboard" name="bsdf"/>
    </shape>
    <shape type="cube" id="partition-b">
        <transform name="to_world"><scale x="1.5" y="0.05" z="1.5"/><translate x="8.5" y="8" z="1.5"/></transform>
        <ref id="plasterboard" name="bsdf"/>
    </shape>
    <shape type="cube" id="cabinet">
        <transform name="to_world"><scale x="1" y="0.25" z="1"/><translate x="3" y="10.7" z="1"/></transform>
        <ref id="metal" name="bsdf"/>
    </shape>
    <shape type="cube" id="table">
        <transform name="to_world"><scale x="1.5" y="0.7" z="0.02"/><translate x="4.5" y="5.5" z="0.75"/></transform>
        <ref id="wood" name="bsdf"/>
    </shape>
</scene>

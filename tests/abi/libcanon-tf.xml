<abi-corpus version='2.1' soname='libcanon-tf.so.2'>
  <elf-function-symbols>
    <elf-symbol name='canon_tf_decode_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_fingerprint64' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_destroy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_functions' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_get_counts' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_nodes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_parse' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_rewrite' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_serialize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_model_write_with' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_ops_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_tf_ops_destroy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
  </elf-function-symbols>
  <abi-instr address-size='64' language='LANG_C11'>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6' />
    <pointer-type-def type-id='3c5e5dd3' size-in-bits='64' id='018deefb' />
    <pointer-type-def type-id='38ffcd6d' size-in-bits='64' id='01b026c5' />
    <pointer-type-def type-id='2fd91299' size-in-bits='64' id='05b86fc9' />
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760' />
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2' />
    <qualified-type-def type-id='27c9f4c8' const='yes' id='16af08f8' />
    <pointer-type-def type-id='8359a27b' size-in-bits='64' id='1d71903a' />
    <typedef-decl name='canon_key_options' type-id='e7dee251' id='1e572966' />
    <pointer-type-def type-id='b95a796e' size-in-bits='64' id='1fcede99' />
    <typedef-decl name='canon_func' type-id='71d6f6c7' id='2229856e' />
    <class-decl name='canon_shape' size-in-bits='128' is-struct='yes' visibility='default' id='26989ce6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dims' type-id='505bed1a' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='9da381c4' visibility='default' />
      </data-member>
    </class-decl>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95' />
    <typedef-decl name='canon_tf_model' type-id='8012a46d' id='27c9f4c8' />
    <pointer-type-def type-id='27c9f4c8' size-in-bits='64' id='296c809d' />
    <typedef-decl name='canon_kind' type-id='4e69c5de' id='2ac878ba' />
    <qualified-type-def type-id='953805eb' const='yes' id='2c6fa9fb' />
    <typedef-decl name='canon_key' type-id='5cacff2c' id='2de88197' />
    <typedef-decl name='canon_tf_counts' type-id='3fdd74b4' id='2f0076eb' />
    <qualified-type-def type-id='9fb8f2e9' const='yes' id='2fd91299' />
    <pointer-type-def type-id='6a174d65' size-in-bits='64' id='30e2f72a' />
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65' />
    <class-decl name='canon_bytes' size-in-bits='128' is-struct='yes' visibility='default' id='3410c6c4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_tf_node' size-in-bits='1088' is-struct='yes' visibility='default' id='3742888c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='function' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='key' type-id='2de88197' visibility='default' />
      </data-member>
    </class-decl>
    <qualified-type-def type-id='fbed91bd' const='yes' id='38ffcd6d' />
    <typedef-decl name='canon_input_shape' type-id='f380f8c1' id='39a7f7aa' />
    <pointer-type-def type-id='79a2daeb' size-in-bits='64' id='3c5e5dd3' />
    <typedef-decl name='canon_token' type-id='9c313c2d' id='3f105d7d' />
    <class-decl name='canon_tf_counts' size-in-bits='384' is-struct='yes' visibility='default' id='3fdd74b4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='nodes' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='functions' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='body_nodes' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='attrs' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b' />
    <typedef-decl name='canon_bytes' type-id='3410c6c4' id='4499d013' />
    <typedef-decl name='canon_list' type-id='72ce7041' id='4639a730' />
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='3968' id='47eeff28'>
      <subrange length='496' type-id='f0981eeb' id='5261e820' />
    </array-type-def>
    <type-decl name='void' id='48b5725f' />
    <typedef-decl name='canon_shape' type-id='26989ce6' id='48d9879d' />
    <typedef-decl name='canon_dtype' type-id='3ff5601b' id='494cb0ac' />
    <enum-decl name='canon_kind' id='4e69c5de'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='CANON_KIND_UNSET' value='0' />
      <enumerator name='CANON_KIND_INT' value='1' />
      <enumerator name='CANON_KIND_UINT' value='2' />
      <enumerator name='CANON_KIND_FLOAT' value='3' />
      <enumerator name='CANON_KIND_DOUBLE' value='4' />
      <enumerator name='CANON_KIND_BOOL' value='5' />
      <enumerator name='CANON_KIND_DTYPE' value='6' />
      <enumerator name='CANON_KIND_TOKEN' value='7' />
      <enumerator name='CANON_KIND_STRING' value='8' />
      <enumerator name='CANON_KIND_PLACEHOLDER' value='9' />
      <enumerator name='CANON_KIND_SHAPE' value='10' />
      <enumerator name='CANON_KIND_TENSOR' value='11' />
      <enumerator name='CANON_KIND_LIST' value='12' />
      <enumerator name='CANON_KIND_FUNC' value='13' />
      <enumerator name='CANON_KIND_NONE' value='14' />
      <enumerator name='CANON_KIND_TEXT' value='15' />
      <enumerator name='CANON_KIND_BIG_INT' value='16' />
      <enumerator name='CANON_KIND_TENSOR_SPEC' value='17' />
      <enumerator name='CANON_KIND_TUPLE' value='18' />
      <enumerator name='CANON_KIND_DICT' value='19' />
      <enumerator name='CANON_KIND_RECORD' value='20' />
      <enumerator name='CANON_KIND_OBJECT' value='21' />
    </enum-decl>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a' />
    <pointer-type-def type-id='4499d013' size-in-bits='64' id='5a9f6722' />
    <class-decl name='canon_input_resource' size-in-bits='192' is-struct='yes' visibility='default' id='5b507890'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='index' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='dtype' type-id='494cb0ac' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='48d9879d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_key' size-in-bits='832' is-struct='yes' visibility='default' id='5cacff2c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='attrs' type-id='656a8c03' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='attr_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='target' type-id='8b5b247f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='options' type-id='cab4c734' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='bytes' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='interned' type-id='a57637ce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='args' type-id='4499d013' visibility='default' />
      </data-member>
    </class-decl>
    <qualified-type-def type-id='4499d013' const='yes' id='5e42c743' />
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c' />
    <class-decl name='canon_placement' size-in-bits='192' is-struct='yes' visibility='default' id='63441140'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='spec' type-id='b65035e8' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='text' type-id='4499d013' visibility='default' />
      </data-member>
    </class-decl>
    <qualified-type-def type-id='39a7f7aa' const='yes' id='646bd17a' />
    <pointer-type-def type-id='a58791fb' size-in-bits='64' id='656a8c03' />
    <pointer-type-def type-id='646bd17a' size-in-bits='64' id='65ba80f0' />
    <typedef-decl name='canon_tf_ops' type-id='a0a8d10c' id='6a174d65' />
    <class-decl name='canon_func' size-in-bits='256' is-struct='yes' visibility='default' id='71d6f6c7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='attrs' type-id='656a8c03' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='attr_count' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_list' size-in-bits='128' is-struct='yes' visibility='default' id='72ce7041'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='c129cf79' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_attr' size-in-bits='320' is-struct='yes' visibility='default' id='73ff5472'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='8d722499' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_tensor' size-in-bits='448' is-struct='yes' visibility='default' id='76d5f6e4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='494cb0ac' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='48d9879d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='content' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='strings' type-id='cc1fea4b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='string_count' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <typedef-decl name='canon_status' type-id='d1ab22a6' id='7759ad8a' />
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427' />
    <qualified-type-def type-id='bc7649db' const='yes' id='79a2daeb' />
    <pointer-type-def type-id='c499a3d7' size-in-bits='64' id='7add2747' />
    <class-decl name='canon_tf_model' is-struct='yes' visibility='default' id='8012a46d' is-declaration-only='yes'>
      </class-decl>
    <pointer-type-def type-id='ba8276cf' size-in-bits='64' id='80612a7f' />
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756' />
    <typedef-decl name='canon_context' type-id='8e0ed43c' id='8359a27b' />
    <pointer-type-def type-id='16af08f8' size-in-bits='64' id='878ae296' />
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f' />
    <qualified-type-def type-id='8d722499' const='yes' id='8a28c269' />
    <typedef-decl name='canon_string' type-id='beb0c2f8' id='8a9ab591' />
    <typedef-decl name='canon_placement' type-id='63441140' id='8b5b247f' />
    <typedef-decl name='canon_value' type-id='f9eb7e8a' id='8d722499' />
    <class-decl name='canon_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='8e0ed43c' />
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e' />
    <qualified-type-def type-id='eb978ac2' const='yes' id='92424352' />
    <class-decl name='canon_tf_function' size-in-bits='256' is-struct='yes' visibility='default' id='943e7908'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fingerprint' type-id='a2f48c6c' visibility='default' />
      </data-member>
    </class-decl>
    <typedef-decl name='canon_tf_function' type-id='943e7908' id='953805eb' />
    <type-decl name='int' size-in-bits='32' id='95e97e5e' />
    <type-decl name='long int' size-in-bits='64' id='95e97e5f' />
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f' />
      <return type-id='c894953d' />
    </function-type>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938' />
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d' />
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee' />
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4' />
    <typedef-decl name='canon_input_resource' type-id='5b507890' id='9fb8f2e9' />
    <class-decl name='canon_tf_ops' is-struct='yes' visibility='default' id='a0a8d10c' is-declaration-only='yes'>
      </class-decl>
    <qualified-type-def type-id='6a174d65' const='yes' id='a0ab45d5' />
    <type-decl name='double' size-in-bits='64' id='a0eb0f08' />
    <typedef-decl name='canon_fingerprint' type-id='d679cb3b' id='a2f48c6c' />
    <pointer-type-def type-id='8a9ab591' size-in-bits='64' id='a57637ce' />
    <qualified-type-def type-id='c9515a6b' const='yes' id='a58791fb' />
    <type-decl name='float' size-in-bits='32' id='a6c45d85' />
    <type-decl name='char' size-in-bits='8' id='a84c031d' />
    <union-decl name='__anonymous_union__' size-in-bits='128' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='i' type-id='9da381c4' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='u' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='f' type-id='a6c45d85' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='d' type-id='a0eb0f08' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='b' type-id='c894953d' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='dtype' type-id='494cb0ac' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='token' type-id='3f105d7d' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='string' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='shape' type-id='48d9879d' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='tensor' type-id='dc410171' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='list' type-id='4639a730' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='func' type-id='e1dbf83c' visibility='default' />
      </data-member>
      <data-member access='public'>
        <var-decl name='record' type-id='01b026c5' visibility='default' />
      </data-member>
    </union-decl>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce' />
    <pointer-type-def type-id='92424352' size-in-bits='64' id='b65035e8' />
    <typedef-decl name='canon_error' type-id='d6a55c11' id='b95a796e' />
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af' />
    <qualified-type-def type-id='8b5b247f' const='yes' id='ba8276cf' />
    <pointer-type-def type-id='2f0076eb' size-in-bits='64' id='bbdb4f32' />
    <typedef-decl name='canon_tf_node' type-id='3742888c' id='bc7649db' />
    <class-decl name='canon_string' is-struct='yes' visibility='default' is-declaration-only='yes' id='beb0c2f8' />
    <pointer-type-def type-id='8a28c269' size-in-bits='64' id='c129cf79' />
    <qualified-type-def type-id='ee059bc7' const='yes' id='c499a3d7' />
    <pointer-type-def type-id='2c6fa9fb' size-in-bits='64' id='c4c85403' />
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389' />
    <type-decl name='bool' size-in-bits='8' id='c894953d' />
    <typedef-decl name='canon_attr' type-id='73ff5472' id='c9515a6b' />
    <pointer-type-def type-id='e80e6c56' size-in-bits='64' id='cab4c734' />
    <pointer-type-def type-id='5e42c743' size-in-bits='64' id='cc1fea4b' />
    <enum-decl name='canon_status' id='d1ab22a6'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='CANON_OK' value='0' />
      <enumerator name='CANON_NO_MEMORY' value='1' />
      <enumerator name='CANON_INVALID_ARGUMENT' value='2' />
      <enumerator name='CANON_NOT_FOUND' value='3' />
      <enumerator name='CANON_EXISTS' value='4' />
      <enumerator name='CANON_CONFLICT' value='5' />
      <enumerator name='CANON_BUSY' value='6' />
      <enumerator name='CANON_TIMED_OUT' value='7' />
      <enumerator name='CANON_CYCLE' value='8' />
      <enumerator name='CANON_BUILD_FAILED' value='9' />
      <enumerator name='CANON_LIMIT' value='10' />
      <enumerator name='CANON_MALFORMED' value='11' />
      <enumerator name='CANON_UNSUPPORTED' value='12' />
      <enumerator name='CANON_IO_ERROR' value='13' />
      <enumerator name='CANON_CLOSED' value='14' />
      <enumerator name='CANON_CANCELLED' value='15' />
    </enum-decl>
    <class-decl name='canon_fingerprint' size-in-bits='128' is-struct='yes' visibility='default' id='d679cb3b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='fa9986a5' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_error' size-in-bits='4096' is-struct='yes' visibility='default' id='d6a55c11'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='code' type-id='9da381c4' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='message' type-id='47eeff28' visibility='default' />
      </data-member>
    </class-decl>
    <pointer-type-def type-id='e599e341' size-in-bits='64' id='dc410171' />
    <qualified-type-def type-id='2229856e' const='yes' id='deaf3c7e' />
    <pointer-type-def type-id='deaf3c7e' size-in-bits='64' id='e1dbf83c' />
    <typedef-decl name='canon_tensor' type-id='76d5f6e4' id='e21eddb1' />
    <qualified-type-def type-id='e21eddb1' const='yes' id='e599e341' />
    <class-decl name='canon_record' size-in-bits='256' is-struct='yes' visibility='default' id='e6d4948c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fields' type-id='4639a730' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_key_options' size-in-bits='1024' is-struct='yes' visibility='default' id='e7dee251'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='input_devices' type-id='80612a7f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='input_device_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='output_devices' type-id='80612a7f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_device_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='input_shapes' type-id='65ba80f0' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='input_shape_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='input_resources' type-id='05b86fc9' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='input_resource_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='library' type-id='3f105d7d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='state_handle' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='executor_type' type-id='4499d013' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='config' type-id='4499d013' visibility='default' />
      </data-member>
    </class-decl>
    <qualified-type-def type-id='1e572966' const='yes' id='e80e6c56' />
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f' />
    <typedef-decl name='canon_device' type-id='f26a19b3' id='eb978ac2' />
    <pointer-type-def type-id='a0ab45d5' size-in-bits='64' id='ec9f306d' />
    <pointer-type-def type-id='296c809d' size-in-bits='64' id='eccea015' />
    <typedef-decl name='canon_tf_write_options' type-id='f0ef200e' id='ee059bc7' />
    <pointer-type-def type-id='c4c85403' size-in-bits='64' id='f05c7c8b' />
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694' />
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb' />
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec' />
    <class-decl name='canon_tf_write_options' size-in-bits='256' is-struct='yes' visibility='default' id='f0ef200e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='force' type-id='c894953d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='is_cancelled' type-id='0bec2760' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='f26a19b3' />
    <class-decl name='canon_input_shape' size-in-bits='192' is-struct='yes' visibility='default' id='f380f8c1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='index' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='48d9879d' visibility='default' />
      </data-member>
    </class-decl>
    <pointer-type-def type-id='30e2f72a' size-in-bits='64' id='f54ad500' />
    <class-decl name='canon_value' size-in-bits='192' is-struct='yes' visibility='default' id='f9eb7e8a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='2ac878ba' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='' type-id='ac5ab595' visibility='default' />
      </data-member>
    </class-decl>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='128' id='fa9986a5'>
      <subrange length='16' type-id='f0981eeb' id='848d0938' />
    </array-type-def>
    <typedef-decl name='canon_record' type-id='e6d4948c' id='fbed91bd' />
    <function-decl name='canon_tf_decode_text' mangled-name='canon_tf_decode_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_decode_text'>
      <parameter type-id='4499d013' />
      <parameter type-id='26a90f95' />
      <parameter type-id='5a9f6722' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_fingerprint64' mangled-name='canon_tf_fingerprint64' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_fingerprint64'>
      <parameter type-id='80f4b756' />
      <parameter type-id='b59d7dce' />
      <return type-id='9c313c2d' />
    </function-decl>
    <function-decl name='canon_tf_model_destroy' mangled-name='canon_tf_model_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_destroy'>
      <parameter type-id='296c809d' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='canon_tf_model_functions' mangled-name='canon_tf_model_functions' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_functions'>
      <parameter type-id='296c809d' />
      <parameter type-id='ec9f306d' />
      <parameter type-id='f05c7c8b' />
      <parameter type-id='78c01427' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_get_counts' mangled-name='canon_tf_model_get_counts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_get_counts'>
      <parameter type-id='878ae296' />
      <parameter type-id='bbdb4f32' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_nodes' mangled-name='canon_tf_model_nodes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_nodes'>
      <parameter type-id='296c809d' />
      <parameter type-id='ec9f306d' />
      <parameter type-id='018deefb' />
      <parameter type-id='78c01427' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_parse' mangled-name='canon_tf_model_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_parse'>
      <parameter type-id='1d71903a' />
      <parameter type-id='4499d013' />
      <parameter type-id='eccea015' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_read' mangled-name='canon_tf_model_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_read'>
      <parameter type-id='1d71903a' />
      <parameter type-id='80f4b756' />
      <parameter type-id='eccea015' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_rewrite' mangled-name='canon_tf_model_rewrite' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_rewrite'>
      <parameter type-id='296c809d' />
      <parameter type-id='ec9f306d' />
      <parameter type-id='f0981eec' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_serialize' mangled-name='canon_tf_model_serialize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_serialize'>
      <parameter type-id='296c809d' />
      <parameter type-id='5a9f6722' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_write' mangled-name='canon_tf_model_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_write'>
      <parameter type-id='296c809d' />
      <parameter type-id='80f4b756' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_model_write_with' mangled-name='canon_tf_model_write_with' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_model_write_with'>
      <parameter type-id='296c809d' />
      <parameter type-id='80f4b756' />
      <parameter type-id='7add2747' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_ops_create' mangled-name='canon_tf_ops_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_ops_create'>
      <parameter type-id='1d71903a' />
      <parameter type-id='4499d013' />
      <parameter type-id='f54ad500' />
      <parameter type-id='1fcede99' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_tf_ops_destroy' mangled-name='canon_tf_ops_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_tf_ops_destroy'>
      <parameter type-id='30e2f72a' />
      <return type-id='48b5725f' />
    </function-decl>
  </abi-instr>
</abi-corpus>

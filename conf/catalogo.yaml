# The catalogue job: lupa-dist catalogo --conf conf/catalogo.yaml
# Paths are relative to the folder where the command runs. docs/collections.md describes what is stored.

nombre: catalogo-nocturno       # names the job in the store and in the e-mail's subject
almacen: almacen/               # a folder, a URL or, on Spark, catalog.schema
motor: dask                     # or spark
limite_segundos: 1800           # for each table's profile, and again for its watch; the job then goes on
incremental: false              # true reads only what Delta tables gained
vigilar: true                   # judge each table's loads; false by default for a database or a portal
# fallar_en: error              # or sospechoso: exit with 1 on such a table. A failed rule always does
# diccionario: diccionario.csv  # columns tabla, columna, definicion, global
# enlace: https://example.org/tablero

opciones:                       # options of perfilar, for every table
  idioma: en

tablas:
  - datos/clientes.parquet      # a path, a URL or a Spark table name
  - tabla: datos/ventas
    nombre: ventas              # its name in the store
    frecuencia_publicacion: Daily   # Streaming, Daily, Weekly, Monthly, Quarterly, Bi-annually, Annually
    departamento: Finanzas
    # Also copied: titulo, descripcion, categoria, palabras_clave, descargas, visitas,
    # frecuencia_cambio, etiqueta_fila, identificador_fila.
    limite_segundos: 3600
    # por: fecha                # the date that tells loads apart; by default the date partition
    # segmentos: [canal]        # by default the columns of few values
    # clave: [id_venta]
    # modelo: reglas/ventas.yaml  # or the rules themselves: [{no_nulo: id}, {filas: [100, null]}]
    # plazo_horas: 30           # from the start of a load's day until it is late; by default learned
    # vigilar: false
    opciones:
      columnas_personales: [observaciones]

# To read a database or a Socrata portal instead, see docs/databases.md.
# conexion_env: URL_BASE_DE_DATOS

# Keys that end in _env name an environment variable. No secret goes in this file.
# correo:
#   servidor: smtp.example.org
#   puerto: 587
#   seguridad: starttls         # or ssl, or ninguna
#   remitente: perfiles@example.org
#   destinatarios: [datos@example.org]
#   copia_oculta: []
#   usuario_env: SMTP_USUARIO
#   clave_env: SMTP_CLAVE
# webhook:
#   url_env: URL_DEL_WEBHOOK    # or url
#   token_env: TOKEN_DEL_WEBHOOK
#   formato: slack              # or teams, or json; by default as the address says

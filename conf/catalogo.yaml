# The catalogue job: lupa-dist catalogo --conf conf/catalogo.yaml
# Paths are relative to the folder where the command runs. docs/collections.md describes what is stored.

nombre: catalogo-nocturno       # names the job in the store and in the e-mail's subject
almacen: almacen/               # a folder, a URL or, on Spark, catalog.schema
motor: dask                     # or spark
limite_segundos: 1800           # for each table; its work is then cancelled and the job goes on
incremental: false              # true reads only what Delta tables gained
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

# lupa-dist duplicados clientes.parquet --conf conf/duplicados.yaml
# Any option of docs/duplicates.md can go here. A flag wins over the file.
columnas: [nombre, domicilio]
clave: id
umbral: 0.08
normalizar:
  domicilio: amplio
presupuesto_pares: 1.0e+10
destino_grupos: salida/grupos

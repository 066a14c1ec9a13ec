# A run on Kubernetes, with the KubeRay operator installed. This file has not been tried on a real cluster.
#
#   docker build -t REGISTRY/corpusmill -f examples/cluster/Dockerfile . && docker push REGISTRY/corpusmill
#   kubectl create configmap corpusmill-recipe --from-file=examples/cluster/recipe.yaml
#   kubectl create secret generic s3-keys --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   kubectl apply -f examples/cluster/kuberay.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: corpusmill
spec:
  entrypoint: corpusmill run /recipe/recipe.yaml --engine ray # Ray sets RAY_ADDRESS for its jobs
  backoffLimit: 3 # if the head is lost, a new cluster resumes from the cache on S3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0" # that of the image
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"} # the driver runs here, and no tasks
      template:
        spec:
          containers:
            - name: head
              image: REGISTRY/corpusmill
              envFrom: [{secretRef: {name: s3-keys}}]
              volumeMounts: [{name: recipe, mountPath: /recipe}]
              resources:
                limits: {cpu: "4", memory: 64Gi} # see the driver's memory in docs/scaling.md
          volumes: [{name: recipe, configMap: {name: corpusmill-recipe}}]
    workerGroupSpecs: # for stages with neural models, add a group with a limit of nvidia.com/gpu
      - groupName: cores
        replicas: 8
        minReplicas: 8
        maxReplicas: 8
        rayStartParams: {object-store-memory: "500000000"} # the data goes through S3 instead
        template:
          spec:
            containers:
              - name: worker
                image: REGISTRY/corpusmill
                envFrom: [{secretRef: {name: s3-keys}}]
                volumeMounts: [{name: recipe, mountPath: /recipe}]
                resources:
                  limits: {cpu: "32", memory: 32Gi, ephemeral-storage: 40Gi}
            volumes: [{name: recipe, configMap: {name: corpusmill-recipe}}]
